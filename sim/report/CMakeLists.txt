swsim_component(report PUBLIC swsim_run swsim_uncertainty swsim_validate Boost::json)

find_path(SWSIM_VEGA_DIR vega-view.min.js PATHS /usr/share/javascript/vega REQUIRED
  DOC "The folder of Vega's modules, from the package libjs-vega")
set(modules canvas dataflow encode event-selector expression format functions loader parser runtime scale
  scenegraph selection statistics time transforms util view view-transforms)
list(TRANSFORM modules REPLACE "(.+)" "${SWSIM_VEGA_DIR}/vega-\\1.min.js")
swsim_embed(swsim_report vega_modules ${modules})

set(page style.css vega.js page.js charts.js run.js compare.js sweep.js sensitivity.js validate.js main.js)
list(TRANSFORM page PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/page/")
swsim_embed(swsim_report page_files ${page})
