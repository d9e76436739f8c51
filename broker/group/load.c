#include "group/load.h"

#include "group/replay.h"
#include "replica/loader.h"

struct load {
    struct loader *loader;
    struct replay replay;
    void (*loaded)(struct shard *shard);
};

static bool on_record(void *arg, const struct batch_header *batch, const struct record *record)
{
    struct load *load = arg;
    int64_t unreadable_before = load->replay.unreadable;
    replay_record(&load->replay, batch, record);
    return load->replay.unreadable == unreadable_before;
}

static void on_loaded(void *arg)
{
    struct load *load = arg;
    struct shard *shard = load->replay.shard;
    void (*loaded)(struct shard *) = load->loaded;
    load->loader = NULL;
    load_cancel(shard);
    loaded(shard);
}

void load_start(struct shard *shard, void (*loaded)(struct shard *shard))
{
    struct groups *groups = shard->owner;
    struct load *load = shard->load = NEW(struct load);
    load->replay.shard = shard;
    load->loaded = loaded;
    load->loader = loader_start(&(struct loader_options){
        .partition = shard->partition,
        .line = &groups->loads,
        .buffer_bytes = (size_t)groups->config->offsets_load_buffer_size,
        .commit_patience_ms = groups->config->offsets_commit_timeout_ms,
        .on_record = on_record,
        .on_loaded = on_loaded,
        .arg = load,
    });
}

void load_cancel(struct shard *shard)
{
    if (!shard->load)
        return;
    loader_cancel(shard->load->loader);
    replay_end(&shard->load->replay);
    free(shard->load);
    shard->load = NULL;
}
