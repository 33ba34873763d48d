/* The store's side of backend/backend.h: what it does when its backend calls. */
#pragma once

#include "backend/backend.h"
#include "store/store.h"

struct backend_host backend_host_of(struct store *store);
/* Names the entries that lack a name, as this store would. Takes the queue's lock. */
int store_name_image(struct store *store, struct image *image, struct error *error);
