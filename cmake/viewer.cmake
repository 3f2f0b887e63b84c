# Joins viewer/ into the page's fixed parts, as C arrays. The modules become one, in the order in
# which they need each other, so their top-level names must differ.
set(viewer ${PROJECT_SOURCE_DIR}/viewer)
set(script "")
foreach(module format intervals explainer lanes requests data palette search rows state address painter
               marks tracks overview header list flame sums kill sections wait_panel
               latency waterfall request_panel endpoint_list path path_panel
               panel tip keyboard pointer resize main)
  file(READ ${viewer}/${module}.js text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(APPEND script "${text}")
endforeach()
file(READ ${viewer}/style.css style)
file(READ ${viewer}/page.html page)
string(REPLACE "/*STYLE*/" "${style}" page "${page}")
string(REPLACE "/*SCRIPT*/" "${script}" page "${page}")

string(FIND "${page}" "<!--PARTS-->" cut)
string(SUBSTRING "${page}" 0 ${cut} page_head)
string(SUBSTRING "${page}" ${cut} -1 page_tail)
set(arrays "")
foreach(part page_head page_tail)
  string(HEX "${${part}}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const unsigned char ${part}[] = {${bytes}};\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/viewer.inc CONTENT "${arrays}")
file(GLOB viewer_files ${viewer}/*.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${viewer_files})
