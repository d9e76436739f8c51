/* The four messages of a SCRAM login (RFC 5802), for both sides. No I/O, clock or randomness.
 * Each side starts from all zeroes and its mechanism; all that is returned lives in its arena. */
#pragma once
#include "wire/sasl/scram_credential.h"

struct scram_exchange {
    enum sasl_mechanism mechanism;
    struct arena arena;
    struct slice user;     /* Holds no NUL. */
    struct slice acts_for; /* The authorization id, which is mostly empty. */
    bool names_token;      /* The user is one of Kafka's delegation tokens. */
    /* Once the server has answered. The client knows the keys only after its proof. */
    struct scram_credential credential;

    struct slice header; /* Of the client's first message. */
    struct slice client_nonce;
    struct slice nonce;      /* Both sides'. */
    struct slice transcript; /* What both sign, so far. */
};

/* The server's steps, in order. */
bool scram_read_client_first(struct scram_exchange *exchange, struct slice message);
struct slice scram_write_server_first(struct scram_exchange *exchange,
                                      const struct scram_credential *credential,
                                      struct slice server_nonce);
/* Returns the server's final message, or the null slice unless the proof holds. */
struct slice scram_check_client_final(struct scram_exchange *exchange, struct slice message);

/* The client's steps, in order. */
struct slice scram_write_client_first(struct scram_exchange *exchange, const char *user,
                                      struct slice client_nonce);
/* Also false if it asks for too few iterations to be safe, or too many to finish. */
bool scram_read_server_first(struct scram_exchange *exchange, struct slice message);
struct slice scram_write_client_final(struct scram_exchange *exchange,
                                      const struct scram_key *salted_password);
/* Whether the server has shown that it knows the user too. */
bool scram_check_server_final(struct scram_exchange *exchange, struct slice message);
