"""Train a policy by REINFORCE, with any recipe."""

from bertgrams.fitting.splits import read_pieces
from bertgrams.index.bleu import BleuTable
from bertgrams.policy.files import load_policy, save_policy
from bertgrams.policy.reinforce import reinforce
from bertgrams.policy.rewards import Objective, Rewards
from bertgrams.policy.training import Training
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import map_arrays
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    recipe, inputs = job.settings.recipe, vars(job.input)
    objective = Objective.of(vars(recipe))
    if "index" in inputs:
        scorer = Scorer.load(job.input.index.parent, **job.hardware)
        rewards = Rewards(objective, scorer.index.bleu, scorer)
    else:
        rewards = Rewards(objective, BleuTable.from_arrays(map_arrays(job.input.bleu)))
    (policy, facts), (anchor, _) = (load_policy(job.input.start, **job.hardware) for _ in range(2))
    training = Training(policy, recipe.learning_rate, job.settings.seed, job.checkpoint())
    corpus = read_pieces(job.input.train) if "train" in inputs else None
    reinforce(training, rewards, recipe, anchor, corpus)
    temperature = getattr(recipe, "temperature", 1.0)
    kept = training.facts | {"tokenizer": facts["tokenizer"], "temperature": temperature}
    save_policy(job.output.policy, policy, **kept)
