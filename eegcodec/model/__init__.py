"""A trained model: `loaded` opens one, `networks` runs its graphs, and `store` finds it by id."""
