#include "api/codec_lane.h"

#include "api/dispatcher.h"
#include "config/budget.h"

struct codec_job {
    struct request *request;
    os_cb *work;
    os_cb *done;
    void *arg;
    struct list link;
};

static void start_next(struct broker *broker);

static void run(void *arg)
{
    const struct codec_job *job = arg;
    job->work(job->arg);
}

static void finish(void *arg)
{
    const struct codec_job *job = arg;
    struct broker *broker = job->request->broker;
    dispatcher_codec_lane(broker->dispatcher)->running--;
    job->done(job->arg);
    start_next(broker);
}

static struct codec_job *take_next(struct codec_lane *lane)
{
    for (struct codec_job *job; (job = LIST_POP(&lane->waiting, struct codec_job, link));) {
        if (job->request->client)
            return job;
        list_append(&lane->orphans, &job->link);
    }
    return LIST_POP(&lane->orphans, struct codec_job, link);
}

static void start_next(struct broker *broker)
{
    struct codec_lane *lane = dispatcher_codec_lane(broker->dispatcher);
    struct codec_job *job =
        lane->running < budget_codec_jobs(broker->config) ? take_next(lane) : NULL;
    if (!job)
        return;
    lane->running++;
    os_submit(broker->os, LANE_URGENT, run, finish, job);
}

void codec_lane_submit(struct request *request, os_cb *work, os_cb *done, void *arg)
{
    struct codec_job *job = ARENA_NEW(&request->arena, struct codec_job, 1);
    *job = (struct codec_job){.request = request, .work = work, .done = done, .arg = arg};
    list_append(&dispatcher_codec_lane(request->broker->dispatcher)->waiting, &job->link);
    start_next(request->broker);
}

void codec_lane_init(struct codec_lane *lane)
{
    *lane = (struct codec_lane){0};
    list_init(&lane->waiting);
    list_init(&lane->orphans);
}
