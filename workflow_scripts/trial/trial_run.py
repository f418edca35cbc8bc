"""Train one arm to one diversity, with its best settings and a seed that the sweep did not use."""

from bertgrams.paper.trial import arm_recipe, best_point, train_to
from bertgrams.policy.files import load_policy
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.storage import read_json, write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    settings, arm, target = job.settings, job.wildcards["trial_arm"], float(job.wildcards["target"])
    best = best_point([point for path in job.input.sweep for point in read_json(path)], target)
    steps, seed = settings.equal_diversity.steps, settings.seed + int(job.wildcards["run"])
    recipe = arm_recipe(arm, settings.rl, steps, best["learning_rate"], best["beta"])
    rewards = Rewards.of_arm(recipe, job.input, **job.hardware)
    policy, _ = load_policy(job.input.start, **job.hardware)
    with job.checkpoint() as checkpoint:
        training = Training(policy, recipe.learning_rate, seed, checkpoint)
        (point,) = train_to(training, rewards, [target], settings.evaluation.samples)
        write_json(job.output.point, {"model": arm, "seed": seed} | point)
