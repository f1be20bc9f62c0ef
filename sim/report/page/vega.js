// Joins Vega's modules as its own index does, leaving out the transforms that no chart here uses.
const vega = (() => {
  const loaded = {};
  const require = name => {
    const file = name === 'vega-selections' ? 'vega-selection' : name;
    if (!loaded[file]) {
      loaded[file] = {exports: {}};
      vegaModules[file](loaded[file], loaded[file].exports, require);
    }
    return loaded[file].exports;
  };
  Object.assign(
    require('vega-dataflow').transforms,
    ...['vega-transforms', 'vega-view-transforms', 'vega-encode'].map(require),
  );
  const {scale, scheme} = require('vega-scale');
  return {
    parse: require('vega-parser').parse,
    View: require('vega-view').View,
    scale,
    scheme,
    textMetrics: require('vega-scenegraph').textMetrics,
  };
})();
