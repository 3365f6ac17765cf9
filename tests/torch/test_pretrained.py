"""Models from Hugging Face against eager PyTorch, with no op left to it."""

import pytest
import torch
import transformers

import plait
from tests.torch.compiled import assert_near, compiled, exported


def tokens(name="input_ids", length=12):
    return {name: torch.randint(1000, 2000, (2, length))}


def padded():
    return tokens() | {"attention_mask": (torch.arange(12) < torch.tensor([[12], [9]])).long()}


def pixels():
    return {"pixel_values": torch.randn(1, 3, 224, 224)}


def speech():
    return {"input_features": torch.randn(2, 80, 3000)} | tokens("decoder_input_ids", 4)


MODELS = {
    "microsoft/resnet-50": ("ImageClassification", pixels),
    "google/vit-base-patch16-224": ("ImageClassification", pixels),
    "google-bert/bert-base-uncased": ("MaskedLM", padded),
    "openai-community/gpt2": ("CausalLM", padded),
    "google-t5/t5-small": ("Seq2SeqLM", lambda: padded() | tokens("decoder_input_ids", 5)),
    "openai/whisper-tiny": ("SpeechSeq2Seq", speech),
}


@pytest.mark.full
@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_a_model_matches_when_compiled_and_when_exported(name):
    task, make_inputs = MODELS[name]
    model, inputs = (
        getattr(transformers, f"AutoModelFor{task}").from_pretrained(name),
        make_inputs(),
    )
    wanted = model(**inputs).logits
    assert_near(compiled(model)(**inputs).logits, wanted)
    without_cache = {"use_cache": False} if model.can_generate() else {}
    assert_near(exported(model, kwargs=inputs | without_cache)(inputs)["logits"], wanted)


def small_gpt2():
    sizes = {"vocab_size": 99, "n_positions": 256, "n_embd": 64, "n_layer": 2, "n_head": 4}
    config = transformers.GPT2Config(**sizes, initializer_range=0.5, bos_token_id=0, eos_token_id=0)
    return transformers.GPT2LMHeadModel(config).eval()


def pretrained_gpt2():
    return transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2")


@pytest.mark.parametrize(
    "load", [small_gpt2, pytest.param(pretrained_gpt2, marks=pytest.mark.full)]
)
@torch.no_grad()
def test_a_compiled_decode_step_gives_the_same_tokens_and_never_copies_its_cache(load, monkeypatch):
    model, prompt, runners = load(), torch.tensor([[40, 71, 11, 13, 82]]), []
    wanted = model.generate(prompt, max_new_tokens=16, min_new_tokens=16, do_sample=False)
    launcher = plait._core.Launcher
    monkeypatch.setattr(
        plait._core, "Launcher", lambda x, *rest: launcher(runners.append(x) or x, *rest)
    )

    def decode(token, cache):
        return model(token, past_key_values=cache).logits[:, -1:].argmax(-1)

    cache = transformers.StaticCache(model.config, max_cache_len=256)
    got, step = [prompt, decode(prompt, cache)], compiled(decode)
    for _ in range(15):
        got.append(step(got[-1], cache))
    assert torch.equal(torch.cat(got, 1), wanted)

    (runner,), keys = runners, cache.layers[0].keys
    tied = [
        port for port in runner.inputs if port._tied_output >= 0 and len(port.shape) == keys.ndim
    ]
    assert len(tied) == 2 * len(cache.layers) >= len(runner.outputs) // 2
    steps = plait.explain(plait.Model(runner)).data["steps"]
    assert max(written["bytes"] for step in steps for written in step["results"]) < keys.nbytes
