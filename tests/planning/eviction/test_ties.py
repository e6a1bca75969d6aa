from tests.support.objects import MAINTENANCE, blocked, evicted, node, plan, pod


def test_a_move_stays_out_if_an_earlier_tie_could_take_its_room():
    nodes = [node("a", taints=[MAINTENANCE]), node("b"), node("c", labels={"disk": "ssd"})]
    pods = [pod("api-0", "a", "6"), pod("db-0", "a", "6", nodeSelector={"disk": "ssd"})]
    reply = plan([*nodes, *pods], safe=True)
    assert (evicted(reply), blocked(reply)) == (["api-0"], {"db-0": "would_pend"})
    assert "breaks earlier ties" in reply["blocked"][0]["reason"]
