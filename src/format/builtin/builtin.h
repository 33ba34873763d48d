/* The built-in formats, each defined in the file of its name. Only format/ may include this. */
#pragma once

#include "format/format.h"

extern const struct format FORMAT_NATIVE;
extern const struct format FORMAT_CHOFF;
extern const struct format FORMAT_FORGE;
extern const struct format FORMAT_JOTTER;
extern const struct format FORMAT_MCP_MEMORY;
extern const struct format FORMAT_CHATGPT;
extern const struct format FORMAT_CLAUDE;
extern const struct format FORMAT_OPEN_WEBUI;
extern const struct format FORMAT_LIBRECHAT;
extern const struct format FORMAT_LANGGRAPH;
extern const struct format FORMAT_CLAUDE_CODE;
extern const struct format FORMAT_CODEX;
extern const struct format FORMAT_GEMINI_CLI;
extern const struct format FORMAT_PI;
extern const struct format FORMAT_DEEPSEEK;
extern const struct format FORMAT_GROK;
extern const struct format FORMAT_GEMINI_TAKEOUT;
/* Both are in generic.c. */
extern const struct format FORMAT_JSON;
extern const struct format FORMAT_JSONL;
extern const struct format FORMAT_DIRECTORY;
