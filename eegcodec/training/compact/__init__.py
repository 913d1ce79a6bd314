"""The `compact` profile: front ends fitted in closed form, then small latents trained to a bit budget."""
