pub fn stem_of (sample: String) -> String = "lane_" + sample;
