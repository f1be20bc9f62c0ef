// Saves a report's main chart, under Node.js. The arguments are describeReport's, and the file to write.
(async ([kind, resultFile, chip, figureFile]) => {
  const files = require('fs');
  const {sections, about} = describeReport(kind, JSON.parse(files.readFileSync(resultFile, 'utf8')), chip);
  const chart = sections.find(section => section.draw);
  if (!chart) throw new Error('this result has nothing to draw');
  files.writeFileSync(
    figureFile,
    await figureSvg(
      chart,
      chart.choices.map(({index}) => index),
      about,
    ),
  );
})(process.argv.slice(2)).catch(error => {
  console.error(error.message);
  process.exitCode = 1;
});
