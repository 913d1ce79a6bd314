"""The benchmark for a test split whose labels training never shows: which of the unseen stimuli was it?"""
