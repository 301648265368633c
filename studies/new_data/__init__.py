"""How good are the estimate without labels, the chosen labels, the monitor and the repairs?"""
