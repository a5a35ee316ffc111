#include "report/formats.h"

#include <string.h>

const struct format_entry formats[FORMATS] = {
    [FORMAT_JSON] = {"json", SCOPECHECK_JSON, report_json},
    [FORMAT_PPROF] = {"pprof", SCOPECHECK_PPROF, report_pprof},
    [FORMAT_SARIF] = {"sarif", SCOPECHECK_SARIF, report_sarif},
    [FORMAT_HTML] = {"html", SCOPECHECK_HTML, report_html},
};

enum format format_named(const char *name)
{
    enum format format = 0;
    while (format < FORMATS && strcmp(formats[format].name, name) != 0)
        format++;
    return format;
}

enum format format_for_api(enum scopecheck_format api_name)
{
    enum format format = 0;
    while (format < FORMATS && formats[format].api_name != api_name)
        format++;
    return format;
}
