turret_SOURCES += host/mcp/diff.c host/mcp/files.c host/mcp/snapshots.c
turret_SOURCES += host/mcp/holder.c host/mcp/holder.h
turret_SOURCES += host/mcp/jobs.c host/mcp/jobs.h
turret_SOURCES += host/mcp/output.c host/mcp/output.h
turret_SOURCES += host/mcp/server.c host/mcp/server.h
turret_SOURCES += host/mcp/tools.c host/mcp/tools.h
turret_SOURCES += host/mcp/wire.c host/mcp/wire.h
