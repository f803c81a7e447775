"""Decide when a miner runs: miners, triggers and watches."""
