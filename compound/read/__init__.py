"""Answering recall and the hook from the index. It must load quickly: see `base/light.py`."""
