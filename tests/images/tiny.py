"""Tiny models with random weights, built through the real libraries and saved as a user's folder would be."""

import string


def save_generator(folder, refiner=False, **saving):
    """A Stable Diffusion pipeline, or an SDXL refiner, that draws 32 × 32 pictures."""
    import diffusers
    import torch
    from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

    torch.manual_seed(0)
    letters = [letter + end for end in ("", "</w>") for letter in string.ascii_lowercase + string.digits]
    vocabulary = {token: row for row, token in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])}
    tokenizer = CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": len(vocabulary), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    text = CLIPTextConfig(projection_dim=8, **sizes, **tokens)
    blocks = {"block_out_channels": (8, 8), "norm_num_groups": 2, "layers_per_block": 1}
    extra = {
        "addition_embed_type": "text_time",
        "addition_time_embed_dim": 4,
        "projection_class_embeddings_input_dim": 28,
    }
    parts = {
        "vae": diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2, **blocks
        ),
        "unet": diffusers.UNet2DConditionModel(
            sample_size=16,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=8,
            attention_head_dim=2,
            **blocks | (extra if refiner else {}),
        ),
        "scheduler": diffusers.DDIMScheduler(clip_sample=False, steps_offset=1),
    }
    if refiner:
        parts |= {"text_encoder": None, "tokenizer": None, "requires_aesthetics_score": True}
        parts |= {"text_encoder_2": CLIPTextModelWithProjection(text), "tokenizer_2": tokenizer}
        pipeline = diffusers.StableDiffusionXLImg2ImgPipeline(**parts)
    else:
        parts |= {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
        pipeline = diffusers.StableDiffusionPipeline(text_encoder=CLIPTextModel(text), tokenizer=tokenizer, **parts)
    pipeline.save_pretrained(folder, **saving)
    return str(folder)


def save_blip(folder, examples):
    """A BLIP captioner, trained until it gives each of `examples`, a picture by its caption, that caption.

    Like BLIP-large, it begins with a non-word unless it is prompted.
    """
    import torch
    from transformers import BertTokenizer, BlipConfig, BlipForConditionalGeneration, BlipImageProcessor, BlipProcessor

    torch.manual_seed(0)
    texts = [f"{start} {caption}" for start in ("a photo of", "arafed", "arafed") for caption in examples]
    words = sorted({word for text in texts for word in text.split()})
    vocabulary = {token: row for row, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    processor = BlipProcessor(BlipImageProcessor(size={"height": 16, "width": 16}), BertTokenizer(vocab=vocabulary))
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes["initializer_range"] = 0.2
    text = {"vocab_size": len(vocabulary), "bos_token_id": 2, "sep_token_id": 3, "eos_token_id": 3}
    model = BlipForConditionalGeneration(
        BlipConfig(text_config=sizes | text, vision_config=sizes | {"image_size": 16, "patch_size": 8})
    )
    batch = processor(images=3 * list(examples.values()), text=texts, padding=True, return_tensors="pt")
    optimiser = torch.optim.Adam(model.parameters(), 1e-2)
    for _ in range(120):
        optimiser.zero_grad()
        model(**batch, labels=batch["input_ids"]).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
