const pages = {run: runPage, compare: comparePage, sweep: sweepPage, sensitivity: sensitivityPage, validate: validatePage};
pages[document.body.dataset.kind](JSON.parse(document.getElementById('result').textContent));
// Tells a program that drives the browser that every chart is drawn.
Promise.all(drawing).then(() => { document.body.dataset.ready = 'true'; });
