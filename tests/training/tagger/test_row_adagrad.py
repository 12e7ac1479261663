import torch

from medleaf.training.tagger.row_adagrad import RowAdagrad


def test_with_one_column_it_is_torchs_adagrad():
    generator = torch.Generator().manual_seed(0)
    ours, theirs = torch.ones(9, 1), torch.ones(9, 1)
    optimizers = (
        RowAdagrad([{"params": [ours], "lr": 0.1, "floor": 0.5, "pull": 0}]),
        torch.optim.Adagrad([theirs], lr=0.1, initial_accumulator_value=0.5),
    )
    for _ in range(4):
        ours.grad = torch.randn(9, 1, generator=generator).relu()
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_an_unused_row_returns_to_where_it_began():
    table = torch.ones(2, 3)
    optimizer = RowAdagrad([{"params": [table], "lr": 0.5, "floor": 1e-6, "pull": 1}])
    table.grad = torch.tensor([[1.0, 1, 1], [0, 0, 0]])
    optimizer.step()
    table.grad.zero_()
    optimizer.step()
    torch.testing.assert_close(table, torch.tensor([[0.75] * 3, [1.0] * 3]))
