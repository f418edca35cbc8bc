"""Train one arm of the paper's recipe."""

from bertgrams.policy.files import load_policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce, save_reinforced
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    recipe = Recipe.paper(job.settings.rl, job.values["bertgram_weight"])
    rewards = Rewards.of_arm(recipe, job.input, **job.hardware)
    policy, facts = load_policy(job.input.start, **job.hardware)
    with job.checkpoint() as checkpoint:
        training = Training(policy, recipe.learning_rate, job.settings.seed, checkpoint)
        reinforce(training, rewards)
        save_reinforced(job.output.policy, training, rewards, facts["tokenizer"])
