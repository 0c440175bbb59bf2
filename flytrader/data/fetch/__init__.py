"""Yahoo Finance and GDELT: the only part of flytrader that touches the network."""
