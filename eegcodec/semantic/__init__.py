"""A trial to bytes and back: matching, encoder, latents, decoder, answers. docs/architecture.md follows one."""
