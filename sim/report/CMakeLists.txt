swsim_component(report PUBLIC swsim_run swsim_uncertainty swsim_validate Boost::json)

find_path(SWSIM_VEGA_DIR vega-view.min.js PATHS /usr/share/javascript/vega REQUIRED
  DOC "The folder of Vega's modules, from the package libjs-vega")
set(modules canvas dataflow encode event-selector expression format functions loader parser runtime scale
  scenegraph selection statistics time transforms util view view-transforms)
list(TRANSFORM modules REPLACE "(.+)" "${SWSIM_VEGA_DIR}/vega-\\1.min.js")
swsim_embed(swsim_report vega_modules ${modules})

function(embed_from_page name)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/page/")
  swsim_embed(swsim_report ${name} ${ARGN})
endfunction()
# The first group describes each report and needs no browser. The others show one, or save its main chart.
embed_from_page(report_scripts vega.js words.js charts.js bars.js plots.js run_charts.js run.js compare.js
  sweep_axes.js sweep_charts.js sweep_front.js sweep.js sensitivity.js validate.js report.js)
embed_from_page(page_scripts page.js)
embed_from_page(page_styles style.css)
embed_from_page(figure_scripts figure.js)
