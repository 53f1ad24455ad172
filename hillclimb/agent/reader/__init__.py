"""A model reads runs, to find what no detector knows. What it says is model-labelled, and never proof."""
