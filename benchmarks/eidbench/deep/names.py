"""Each network's name as an option, and its title in a table."""

NETWORKS = {"eegnet": "EEGNet", "eegchannelnet": "EEGChannelNet", "grugate": "GRUGate Transformer"}
