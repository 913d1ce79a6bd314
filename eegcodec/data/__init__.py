"""Trials and datasets in memory, and the facts about them that every other part shares."""
