// The output formats.
#pragma once

namespace pm {

enum class Format { table, csv, json, jsonl, svg, html, prometheus };

}  // namespace pm
