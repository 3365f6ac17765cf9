"""Architectures with random weights export, compile and match. A few run without `--full`."""

import pytest
import timm
import torch
import torchvision
import transformers

from tests.torch.compiled import assert_near, exported

QUICK = {"shufflenet_v2_x0_5", "resnet18", "test_vit", "llama", "t5"}

# The smallest of each family, and the side of an image if it cannot be 64.
TORCHVISION = dict.fromkeys(
    """alexnet convnext_tiny densenet121 efficientnet_b0 efficientnet_v2_s googlenet mnasnet0_5
    mobilenet_v2 mobilenet_v3_small regnet_x_400mf regnet_y_400mf resnet18 resnext50_32x4d
    shufflenet_v2_x0_5 squeezenet1_1 swin_t swin_v2_t vgg11_bn wide_resnet50_2""".split(),  # noqa: SIM905
    64,
) | {"inception_v3": 96, "maxvit_t": 224, "vit_b_32": 224}

TIMM = """test_vit test_efficientnet_gn test_nfnet test_convnext test_byobnet test_mambaout
    edgenext_xx_small ghostnet_050 mobilevit_xxs poolformer_s12 pvt_v2_b0 resnest14d""".split()  # noqa: SIM905

TRANSFORMERS = """albert bart bert bloom deberta-v2 distilbert falcon gemma2 gpt2 gpt_neox gptj
    llama mamba mistral modernbert mpnet opt phi qwen3 roformer t5""".split()  # noqa: SIM905

# Each architecture takes those of the settings that it has.
SMALL = {
    **dict.fromkeys(["hidden_size", "embedding_size", "word_embed_proj_dim"], 32),
    **dict.fromkeys(
        ["intermediate_size", "d_ff", "ffn_dim", "encoder_ffn_dim", "decoder_ffn_dim"], 64
    ),
    **dict.fromkeys(["num_hidden_layers", "num_decoder_layers", "decoder_layers"], 2),
    **dict.fromkeys(["num_attention_heads", "decoder_attention_heads", "rotary_dim"], 4),
    "num_key_value_heads": 2,
    "vocab_size": 99,
    "pad_token_id": 0,
    "use_cache": False,
}


def cases(names):
    return [pytest.param(x, marks=() if x in QUICK else pytest.mark.full) for x in names]


def assert_image_model_matches(model, side):
    """Some families start with zeros, or with statistics under which the input dies away."""
    x = torch.randn(2, 3, side, side)
    with torch.no_grad():
        for parameter in (p for p in model.parameters() if not p.any()):
            parameter.normal_(std=0.1)
        torch.optim.swa_utils.update_bn([torch.randn(8, 3, side, side)], model)
        assert_near(exported(model.eval(), x)(x)[0], model(x), 1e-3)


def test_every_family_of_torchvision_is_listed():
    def families(names):
        return {torchvision.models.get_model_builder(name).__module__ for name in names}

    assert families(TORCHVISION) == families(torchvision.models.list_models(torchvision.models))


@pytest.mark.filterwarnings("ignore:The default weight initialization")
@pytest.mark.parametrize("name", cases(TORCHVISION))
def test_torchvision(name):
    options = {"init_weights": False} if name in ("googlenet", "inception_v3") else {}
    options |= {"aux_logits": False} if options else {}
    assert_image_model_matches(torchvision.models.get_model(name, **options), TORCHVISION[name])


@pytest.mark.parametrize("name", cases(TIMM))
def test_timm(name):
    assert_image_model_matches(timm.create_model(name), 160 if name == "test_vit" else 64)


@pytest.mark.parametrize("name", cases(TRANSFORMERS))
@torch.no_grad()
def test_transformers_at_another_batch_and_length(name):
    defaults = transformers.AutoConfig.for_model(name)
    settings = {key: value for key, value in SMALL.items() if hasattr(defaults, key)}
    config = transformers.AutoConfig.for_model(name, **settings)
    model = transformers.AutoModel.from_config(config).eval()

    def inputs(batch, length):
        tokens = torch.randint(1, 99, (batch, length))
        mask = (torch.arange(length) < length - torch.arange(batch)[:, None]).long()
        decoder = {"decoder_input_ids": tokens.flip(1)} if config.is_encoder_decoder else {}
        return {"input_ids": tokens, "attention_mask": mask} | decoder

    example, axes = (
        inputs(2, 7),
        dict.fromkeys([0] if name == "mamba" else [0, 1], torch.export.Dim.DYNAMIC),
    )
    fast = exported(model, kwargs=example, dynamic_shapes=dict.fromkeys(example, axes))
    given = inputs(3, 7 if name == "mamba" else 11)  # Its loop over the tokens is written out.
    assert_near(fast(given)["last_hidden_state"], model(**given).last_hidden_state)
