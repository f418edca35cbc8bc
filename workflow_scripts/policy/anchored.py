"""Train the recipe that does not collapse."""

from bertgrams.fitting.splits import read_pieces
from bertgrams.policy.files import load_policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce, save_reinforced
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.scoring.scorer import Scorer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    scorer = Scorer.load(job.input.index.parent, **job.hardware) if "index" in job.input else None
    rewards = Rewards(Recipe.anchored(job.settings.anchored), scorer=scorer)
    (policy, facts), (anchor, _) = (load_policy(job.input.start, **job.hardware) for _ in range(2))
    seed = job.settings.seed + int(job.wildcards["anchored"].partition("-")[2] or 0)
    with job.checkpoint() as checkpoint:
        training = Training(policy, rewards.recipe.learning_rate, seed, checkpoint)
        reinforce(training, rewards, anchor, read_pieces(job.input.train))
        save_reinforced(job.output.policy, training, rewards, facts["tokenizer"])
