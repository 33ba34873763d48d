#include "base/work_queue.h"

#include <stdlib.h>

static void *courier_run(void *context)
{
    struct courier *const courier = context;
    pthread_mutex_lock(&courier->lock);
    while (courier->first || !courier->is_stopping) {
        struct errand *const errand = courier->first;
        if (!errand) {
            pthread_cond_wait(&courier->has_work, &courier->lock);
            continue;
        }
        courier->first = errand->next;
        pthread_mutex_unlock(&courier->lock);
        errand->run(errand);
        free(errand);
        pthread_mutex_lock(&courier->lock);
        courier->done++;
        pthread_cond_broadcast(&courier->has_done);
    }
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

int courier_start(struct courier *courier)
{
    pthread_mutex_init(&courier->lock, NULL);
    pthread_cond_init(&courier->has_work, NULL);
    pthread_cond_init(&courier->has_done, NULL);
    const int result = -pthread_create(&courier->thread, NULL, courier_run, courier);
    courier->is_started = result == 0;
    return result;
}

void courier_send(struct courier *courier, struct errand *errand)
{
    pthread_mutex_lock(&courier->lock);
    if (courier->is_stopping) {
        free(errand);
    } else {
        errand->next = NULL;
        *(courier->first ? &courier->last->next : &courier->first) = errand;
        courier->last = errand;
        courier->sent++;
        pthread_cond_signal(&courier->has_work);
    }
    pthread_mutex_unlock(&courier->lock);
}

void courier_await(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    for (const uint64_t sent = courier->sent; courier->done < sent;)
        pthread_cond_wait(&courier->has_done, &courier->lock);
    pthread_mutex_unlock(&courier->lock);
}

bool courier_is_idle(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    const bool is_idle = courier->done == courier->sent;
    pthread_mutex_unlock(&courier->lock);
    return is_idle;
}

void courier_stop(struct courier *courier)
{
    if (!courier->is_started)
        return;
    pthread_mutex_lock(&courier->lock);
    courier->is_stopping = true;
    pthread_cond_signal(&courier->has_work);
    pthread_mutex_unlock(&courier->lock);
    pthread_join(courier->thread, NULL);
    courier->is_started = false;
}
