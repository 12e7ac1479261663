import torch

from medleaf.tagger.nn.embedding import Embedding


def test_values_and_gradients_equal_those_of_plain_indexing():
    torch.manual_seed(0)
    embedding = Embedding(6, 4)
    torch.nn.init.normal_(embedding.weight)
    plain = embedding.weight.detach().clone().requires_grad_()
    vectors, plain_vectors = (tensor.requires_grad_() for tensor in torch.randn(3, 4).repeat(2, 1, 1).unbind())
    rows, bounds, owner = torch.tensor([5, 2, 2, 0, 5]), torch.tensor([0, 3, 3, 5]), torch.tensor([0, 0, 0, 2, 2])

    products = embedding.dot(rows, vectors, bounds)
    expected = (plain[rows] * plain_vectors[owner]).sum(dim=1)
    (products.square().sum() + embedding(rows).sin().sum()).backward()
    (expected.square().sum() + plain[rows].sin().sum()).backward()

    torch.testing.assert_close(products, expected)
    torch.testing.assert_close(embedding.weight.grad, plain.grad)
    torch.testing.assert_close(vectors.grad, plain_vectors.grad)
