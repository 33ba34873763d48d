#include "base/work_queue.h"

#include <stdlib.h>

static void *work_queue_run(void *context)
{
    struct work_queue *const queue = context;
    pthread_mutex_lock(&queue->lock);
    while (queue->first || !queue->is_stopping) {
        struct work_item *const item = queue->first;
        if (!item) {
            pthread_cond_wait(&queue->has_work, &queue->lock);
            continue;
        }
        queue->first = item->next;
        pthread_mutex_unlock(&queue->lock);
        item->run(item);
        free(item);
        pthread_mutex_lock(&queue->lock);
        queue->done++;
        pthread_cond_broadcast(&queue->has_done);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

int work_queue_start(struct work_queue *queue)
{
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_done, NULL);
    const int result = -pthread_create(&queue->thread, NULL, work_queue_run, queue);
    queue->is_started = result == 0;
    return result;
}

void work_queue_push(struct work_queue *queue, struct work_item *item)
{
    pthread_mutex_lock(&queue->lock);
    if (queue->is_stopping) {
        free(item);
    } else {
        item->next = NULL;
        *(queue->first ? &queue->last->next : &queue->first) = item;
        queue->last = item;
        queue->pushed++;
        pthread_cond_signal(&queue->has_work);
    }
    pthread_mutex_unlock(&queue->lock);
}

void work_queue_drain(struct work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    for (const uint64_t pushed = queue->pushed; queue->done < pushed;)
        pthread_cond_wait(&queue->has_done, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

bool work_queue_is_idle(struct work_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const bool is_idle = queue->done == queue->pushed;
    pthread_mutex_unlock(&queue->lock);
    return is_idle;
}

void work_queue_stop(struct work_queue *queue)
{
    if (!queue->is_started)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->is_stopping = true;
    pthread_cond_signal(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    queue->is_started = false;
}
