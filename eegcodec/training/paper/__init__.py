"""The `paper` profile: the three codecs of EidetiCom as published. docs/paper.md maps the paper to these files."""
