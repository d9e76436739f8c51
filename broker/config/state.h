/* The texts behind a broker's settings. For this folder only. */
#pragma once
#include "config/dynamic.h"
#include "config/setting.h"

struct remark {
    enum note_level level;
    const char *text;
};

/* The texts in layers are valid, and of known settings. */
struct config_state {
    struct overrides layers[CONFIG_LAYERS];
    bool unreadable[CONFIG_LAYERS];
    struct overrides origins; /* Where each static setting was written. */
    VEC(struct remark) remarks;
    const struct jaas_module *jaas_file;
    struct logins *logins;
    struct arena arena;
};

/* From the highest layer that has it, else the default; NULL if there is none. */
const char *config_text(const struct config_state *state, const struct setting *setting);

/* The same by name, which must be a setting's. */
const char *config_text_of(const struct config_state *state, const char *name);

/* Also follows fallbacks, whose units it converts. */
const char *config_resolved_text(const struct config_state *state, const struct setting *setting,
                                 struct arena *arena);

/* Fills the fields of the dynamic settings, and topic_defaults. */
void config_refill(struct broker_config *config);

/* Refuses a static setting, by where it was written. The text follows its name. Returns false. */
PRINTF_LIKE(4)
bool config_blame(const struct config_state *state, const char *name, struct problem *problem,
                  const char *format, ...);

/* Steps of loading. */
void config_gather(struct config_state *state, const struct config_input *input,
                   struct findings *findings);
bool config_read_listeners(struct broker_config *config, struct problem *problem);
void config_remark_on_unknown_listeners(struct broker_config *config);
bool config_read_zookeeper(struct broker_config *config, struct problem *problem);
bool config_load_logins(struct broker_config *config, const struct config_input *input,
                        struct problem *problem);
/* After the logins, which bring the JAAS file. */
bool config_read_zookeeper_login(struct broker_config *config, struct problem *problem);
bool config_read_metrics_listener(struct broker_config *config, struct problem *problem);

/* Accepts NULL. */
void logins_free(struct logins *logins);

/* The rules between the broker's defaults for topics. Blames a static setting if state is given. */
bool topic_defaults_check(const struct topic_config *defaults, const struct config_state *state,
                          struct problem *problem);
