"""From stored rows to figures. No model is loaded here."""
