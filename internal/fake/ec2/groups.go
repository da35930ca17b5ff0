package ec2

import (
	"slices"
	"strconv"
)

type group struct {
	ID    string `xml:"groupId"`
	Name  string `xml:"groupName"`
	VPC   string `xml:"vpcId"`
	Rules []rule `xml:"ipPermissions>item"`
	Tags  []tag  `xml:"tagSet>item"`
}

type rule struct {
	Protocol string `xml:"ipProtocol"`
	From     int    `xml:"fromPort"`
	To       int    `xml:"toPort"`
	Source   string `xml:"ipRanges>item>cidrIp"`
}

func (r *region) group(id string) *group {
	return find(r.groups, func(g group) bool { return g.ID == id })
}

func describeGroups(r *region, req call) (object, *apiError) {
	return object{"securityGroupInfo>item": filtered(req, r.groups, func(g group) (map[string]string, []tag) {
		return map[string]string{"vpc-id": g.VPC, "group-name": g.Name, "group-id": g.ID}, g.Tags
	})}, nil
}

func (c *Cloud) createGroup(r *region, req call) (object, *apiError) {
	made := group{ID: c.newID("sg").id, Name: req.Get("GroupName"), VPC: req.Get("VpcId"), Tags: req.tags("TagSpecification.1.Tag")}
	if slices.ContainsFunc(r.groups, func(g group) bool { return g.Name == made.Name && g.VPC == made.VPC }) {
		return nil, fail("InvalidGroup.Duplicate", "the VPC has a group of this name")
	}
	r.groups = append(r.groups, made)
	return object{"groupId": made.ID}, nil
}

func changeRules(r *region, req call) (object, *apiError) {
	g := r.group(req.Get("GroupId"))
	if g == nil {
		return nil, fail("InvalidGroup.NotFound", "there is no such group")
	}
	rules, adding := slices.Clone(g.Rules), req.action() == "AuthorizeSecurityGroupIngress"
	for n, protocol := range req.column("IpPermissions", ".IpProtocol") {
		name := "IpPermissions." + strconv.Itoa(n+1)
		for _, source := range req.column(name+".IpRanges", ".CidrIp") {
			given := rule{protocol, req.number(name + ".FromPort"), req.number(name + ".ToPort"), source}
			switch i := slices.Index(rules, given); {
			case adding && i >= 0:
				return nil, fail("InvalidPermission.Duplicate", "the group has this rule")
			case adding:
				rules = append(rules, given)
			case i < 0:
				return nil, fail("InvalidPermission.NotFound", "the group has no such rule")
			default:
				rules = slices.Delete(rules, i, i+1)
			}
		}
	}
	g.Rules = rules
	return object{}, nil
}

type membership struct {
	ID   string `xml:"groupId"`
	Name string `xml:"groupName"`
}

func (r *region) memberships(ids []string, vpc string) (all []membership, _ *apiError) {
	for _, id := range ids {
		g := r.group(id)
		if g == nil || g.VPC != vpc {
			return nil, fail("InvalidGroup.NotFound", "the VPC has no group "+id)
		}
		all = append(all, membership{g.ID, g.Name})
	}
	return all, nil
}
