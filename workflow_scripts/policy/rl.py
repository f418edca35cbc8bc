"""Train one arm of the paper's recipe."""

from bertgrams.index.bleu import BleuTable
from bertgrams.policy.files import load_policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce, save_reinforced
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import map_arrays
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    recipe = Recipe.paper(job.settings.rl, job.values["bertgram_weight"])
    if "index" in job.input:
        scorer = Scorer.load(job.input.index.parent, **job.hardware)
        rewards = Rewards(recipe, scorer.index.bleu, scorer)
    else:
        rewards = Rewards(recipe, BleuTable.from_arrays(map_arrays(job.input.bleu)))
    policy, facts = load_policy(job.input.start, **job.hardware)
    with job.checkpoint() as checkpoint:
        training = Training(policy, recipe.learning_rate, job.settings.seed, checkpoint)
        reinforce(training, rewards)
        save_reinforced(job.output.policy, training, rewards, facts["tokenizer"])
