"""Sites that a single local Slurm cannot play, as scripts in place of its commands."""

import os
import unittest

from command_case import CommandCase

# Takes at most two tasks, for the cluster "far", where they stay queued until squeue has been asked about them.
COMMANDS = {
    "scontrol": "echo MaxArraySize = 1001",
    "sbatch": """
        for word; do case $word in --array=*) last=${word#--array=0-} ;; esac; done
        [ "$last" -lt 2 ] || { echo "sbatch: error: $REFUSAL" >&2; exit 1; }
        echo "$last" > queued
        echo '42;far'
        echo 'sbatch: a note from the site' >&2""",
    "squeue": """
        case "$*" in *--jobs=42*--clusters=far*) ;; *) echo 'slurm_load_jobs error: Invalid job id' >&2; exit 1 ;; esac
        echo 'CLUSTER: far'
        [ -e queued ] || exit 0
        for task in $(seq 0 "$(cat queued)"); do SLURM_ARRAY_TASK_ID=$task sh out/slurm/job.sh; done
        cp out/slurm/job-id remembered
        rm queued
        echo queued:42""",
}


class Slurm(CommandCase):
    def sweep(self, refusal: str, status: int = 0) -> str:
        for name, script in COMMANDS.items():
            self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.write("sweep.yaml", "workloads: [block.yaml]\nset: {core_groups: [1, 2, 3, 4]}\n")
        environment = {**os.environ, "PATH": f"{self.folder}/bin:{os.environ['PATH']}", "REFUSAL": refusal}
        return self.swsim("sweep", "sweep.yaml", "-o", "out", "--slurm", "--sbatch=--clusters=far",
                          env=environment, status=status).stderr

    def test_a_job_on_another_cluster_under_a_group_limit(self) -> None:
        self.assertIn("job 42 on far, in 2 tasks", self.sweep("AssocGrpSubmitJobsLimit"))
        self.assertEqual([row["status"] for row in self.rows("out")], ["ok"] * 4)
        self.assertEqual(self.read("remembered"), "42;far")

    def test_a_limit_without_a_name(self) -> None:
        self.assertIn("in 2 tasks", self.sweep("Job violates accounting/QOS policy (job submit limit, user's size)"))

    def test_another_refusal_is_passed_on(self) -> None:
        self.assertIn("invalid partition", self.sweep("invalid partition specified: short", status=2))

    def test_an_earlier_job_is_awaited_on_its_cluster(self) -> None:
        self.write("out/slurm/job-id", "42;far")
        self.assertIn("`scancel --clusters=far 42`", self.sweep("QOSMaxSubmitJobPerUserLimit"))


if __name__ == "__main__":
    unittest.main()
