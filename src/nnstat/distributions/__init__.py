"""What `predict_distribution` returns. Its methods are public; its classes are not."""

__all__: list[str] = []
