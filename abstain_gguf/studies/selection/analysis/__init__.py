"""The selection study's figures. No sentence is written here."""
