"""The calibration's fit and ranges, on made-up residuals whose answers can be worked out."""

import importlib
import math
import pathlib
import sys
import unittest

from command_case import SOURCE, SWSIM, CommandCase

sys.path.append(f"{SOURCE}/scripts")
ranges, simulator, surrogate = (importlib.import_module(f"calibration.{name}")
                                for name in ("ranges", "simulator", "surrogate"))


class Calibration(CommandCase):
    def test_a_set_that_is_left_out_does_not_move_the_fit(self) -> None:
        def residuals(values: dict[str, float]) -> dict[str, list[float]]:
            return {"near": [(values["x"] - 52) / 100], "far": [(values["x"] - 60) / 100, (values["n"] - 4) / 10]}

        parameters = [simulator.Fitted("x", 50, 0, 100, "real"), simulator.Fitted("n", 5, 1, 16, "whole")]
        model = surrogate.Surrogate(parameters, {"x": 50, "n": 5}, residuals)
        middle = {"x": 0.5, "n": 0.5}
        self.assertEqual(model.fit(model.weights({"far": 0.05}), middle), {"x": 60, "n": 4})
        # Steps of x are 1.25, and nothing holds n back from the middle of its range.
        self.assertEqual(model.fit(model.weights({"near": 0.05}), middle), {"x": 52.5, "n": 6})

    def test_the_widening_holds_nine_points_in_ten_beyond_the_spread(self) -> None:
        points = [ranges.Point(residual / 100, [-0.02, 0.01]) for residual in range(1, 11)]
        self.assertAlmostEqual(ranges.widening({"all": points}), math.exp(0.07))

    def test_a_set_is_covered_only_by_the_widening_of_the_others(self) -> None:
        held, width = ranges.coverage({"good": [ranges.Point(0.01, [0])] * 3, "bad": [ranges.Point(0.2, [0])]})
        self.assertEqual(held, 0.75)
        self.assertAlmostEqual(width, math.exp(0.4))

    def test_fewer_than_16_parameters_are_fitted_and_none_stands_in_for_a_mechanism(self) -> None:
        described = self.result("config", "--describe")["parameters"]
        fitted = {parameter["key"] for parameter in described if parameter["source"] == "fitted"}
        fitted -= {"energy.remainder", "area.remainder"}
        self.assertLess(len(fitted), 16)
        self.assertEqual({one.key for one in simulator.Simulator(pathlib.Path(SWSIM), 1, self.folder).fitted()}, fitted)
        values = {parameter["key"]: parameter["value"] for parameter in described}
        self.assertEqual([values["swdnn.step_padding"], values["memory.remote_cycles"]], [0, 0])


if __name__ == "__main__":
    unittest.main()
