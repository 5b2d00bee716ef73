from tests.embedding_models import create_tiny_model
from tests.models import create_topic_model


def create_required_options(detector, directory):
    """Return the options that `detector` needs to run offline, writing any model to `directory`."""
    if detector == "semantic":
        return {"embeddings": create_tiny_model(directory / "tiny")}
    return {"model": create_topic_model(directory)} if detector == "topic-conditioned" else {}
