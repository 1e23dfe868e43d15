"""The part of `assert_matches` that needs PyTorch, which is imported only when it is called."""
