/* host/cli/snapshot.h - what `snapshot` and `import` say of a snapshot that they have made. */
#pragma once

#include "base/util.h"

void snapshot_report_new(const char *name, bool json);
