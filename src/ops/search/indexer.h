/*
 * Making the gram filters of unloaded entries' logs. That takes many times as long as a search, so
 * a thread does it afterwards, in the processor's idle time. A search uses the filters that are
 * ready, and reads the other logs. Only a process that lasts, which is a mount, starts that thread.
 */
#pragma once

#include "model/image.h"

/* Lets indexer_note make filters, until indexer_stop. Both are for the process's main thread. */
void indexer_start(void);
/* Gives up what is left, and waits for the thread. It does nothing without indexer_start. */
void indexer_stop(void);

/* After a search of the image: has the logs that it had to read indexed. It does not wait. */
void indexer_note(const struct image *image);
/* Makes the entry's filter now. It stays without one if its very version cannot be read. */
void indexer_index(const struct entry *entry);
