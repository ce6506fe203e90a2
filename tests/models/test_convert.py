from abstain_gguf.models.cache import hash_file
from abstain_gguf.models.convert import convert
from benchmarks.conversion import compare


def test_logits_agree_with_a_forward_pass_over_the_published_weights(smollm2):
    figures = compare(smollm2.path)
    assert figures["mean_kl"] < 0.02
    assert figures["same_top_token"] > 0.85 * figures["positions"]


def test_converting_again_gives_the_same_bytes(smollm2, tmp_path):
    convert(smollm2.path.parent, tmp_path / "again.gguf", "SmolLM2-135M-Instruct", "q8_0")
    assert hash_file(tmp_path / "again.gguf") == smollm2.sha256
