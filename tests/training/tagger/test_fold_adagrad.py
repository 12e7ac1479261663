import torch

from medleaf.training.tagger.fold_adagrad import FoldAdagrad


def test_with_one_column_and_one_fold_it_is_torchs_adagrad():
    generator = torch.Generator().manual_seed(0)
    ours, theirs = torch.ones(9, 1), torch.ones(9, 1)
    optimizers = (
        FoldAdagrad([{"params": [ours], "lr": 0.1, "floor": 0.5}]),
        torch.optim.Adagrad([theirs], lr=0.1, initial_accumulator_value=0.5),
    )
    for _ in range(4):
        ours.grad = torch.randn(9, 1, generator=generator).relu()
        theirs.grad = ours.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs)


def test_a_folds_turn_takes_back_what_it_alone_taught_a_rare_row():
    table = torch.zeros(3, 1)
    optimizer = FoldAdagrad([{"params": [table], "lr": 1, "floor": 1}])
    for fold, gradient in enumerate([[0.5, 0, 1000], [0, 0.5, 0]]):
        optimizer.start_fold(fold)
        table.grad = torch.tensor(gradient).unsqueeze(1)
        optimizer.step()
    taught = table.clone()
    assert (taught < -0.4).all()

    optimizer.start_fold(1)
    assert table.equal(taught)
    optimizer.start_fold(0)
    rare, of_another_fold, frequent = (table / taught).flatten().tolist()
    assert (round(rare, 1), of_another_fold, round(frequent, 1)) == (0, 1, 1)
