/*
 * The sweeps of a JSON Lines store beside an appender, whose lines arrive at the worst moments and
 * equal those that the commit changes. Afterwards the store has every line, once, in order.
 */
#pragma once

void test_commit_beside_appender(void **state);
void test_replay_beside_appender(void **state);
