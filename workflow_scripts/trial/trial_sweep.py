"""Train one arm at one learning rate and β, through every diversity of the trial."""

from bertgrams.paper.trial import arm_recipe, train_to
from bertgrams.policy.files import load_policy
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.storage import write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    settings, trial = job.settings, job.settings.equal_diversity
    arm, rate, beta = (
        job.wildcards["trial_arm"],
        *(float(job.wildcards[n]) for n in ("rate", "beta")),
    )
    recipe = arm_recipe(arm, settings.rl, trial.steps, rate, beta)
    rewards = Rewards.of_arm(recipe, job.input, **job.hardware)
    policy, _ = load_policy(job.input.start, **job.hardware)
    with job.checkpoint() as checkpoint:
        training = Training(policy, rate, settings.seed, checkpoint)
        points = train_to(training, rewards, trial.rho2, settings.evaluation.samples)
        write_json(job.output.points, [{"model": arm} | point for point in points])
